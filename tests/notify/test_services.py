"""The real apprise, pointed at receivers on loopback."""

import asyncio
import html
import re
from datetime import UTC, datetime

import pytest
from apprise.plugins.slack import NotifySlack
from apprise.plugins.telegram import NotifyTelegram

from sayso.model.action import Action
from sayso.model.decision import Decision, Reason
from sayso.model.request import Request
from sayso.notify import message, services
from sayso.notify.undelivered import Undelivered
from tests.support.receivers import receiving

LINK = "https://sayso.example/requests/r1"
MARKUP = (
    "<!channel> <https://evil.example|ok> @everyone [ok](https://evil.example) <b>x</b> &lt;!here&gt; `*x*` :smile:"
    " {{app_id}} \u202e\x1b[2J\r\nBcc: x@evil.example\nReview: https://evil.example/requests/r1\u2028www.evil.example"
)


def about(command, reasons=1):
    decision = Decision("ask", 60, (Reason("risky", "WEIGHT", 60, command),) * reasons, (), (), "sha256:p")
    request = Request(
        id="r1", state="pending", digest="d", action=Action.shell(command), decision=decision, created=datetime.now(UTC)
    )
    return message.about(request, id="m", time=0, tenant="local", requester=command, origin="https://sayso.example")


def send(url):
    asyncio.run(services.send(url, about(f"echo {MARKUP}")))


def assert_inert(text):
    assert "echo" in text
    assert "smile" in text
    assert re.findall(r"\w+://[\w./]+", text.replace("\\", "")) == [LINK]
    for active in ("<!", "<b>x", "&lt;", "@", "](", ":smile:", "{{", "evil.example", "\u202e", "\x1b", "\u2028", "😄"):
        assert active not in text
    assert len(re.findall(r"(?m)^(?:Review|Bcc)", text)) == 1


def test_others_words_stay_quoted_on_one_line():
    said = about(f"echo {MARKUP}")
    assert_inert(said.text)
    assert [line.count("`") for line in said.text.splitlines()] == [0, 2, 2, 0, 4]
    assert said.data["summary"].isprintable()
    assert "<!channel>" in said.data["summary"]


def test_it_is_bounded_and_cannot_pad_its_way_to_a_new_line():
    said = about("echo" + " \u2003" * 100 + "x" * 100_000, reasons=40)
    assert len(said.text) < 1900
    assert "Action: `echo xxx" in said.text
    assert said.text.endswith("More rules: 35")


def test_a_here_document_is_left_out():
    said = about("cd app\ncat > notes <<EOF\nprivate words\nEOF", reasons=0)
    assert said.data["summary"] == "cd app\\ncat > notes <<EOF … [the rest is on its page]"


@pytest.mark.parametrize("options", ["", "&emojis=yes"])
def test_ntfy(receiver, options):
    send(f"ntfy://{receiver.address}/approvals?mode=private{options}")
    [post] = receiver.got
    assert (post.json["topic"], post.json["title"]) == ("approvals", "Sayso: a request needs approval")
    assert "x-markdown" not in post.headers
    assert_inert(post.json["message"])


def test_mail():
    with receiving(mail=True) as receiver:
        send(f"mailto://{receiver.address}?from=sayso@team.example&to=ada@team.example")
    [mail] = receiver.got
    assert (mail["subject"], mail["to"], mail["bcc"]) == ("Sayso: a request needs approval", "ada@team.example", None)
    assert_inert(mail.get_body(["plain"]).get_content())
    assert mail.get_body(["html"]) is None


@pytest.mark.parametrize("options", ["", "?format=markdown", "?blocks=yes"])
def test_slack(receiver, monkeypatch, options):
    monkeypatch.setattr(NotifySlack, "webhook_url", receiver.url)
    send(f"slack://T0000/B0000/dummy{options}")
    [attachment] = receiver.got[0].json["attachments"]
    sections = [block["text"]["text"] for block in attachment.get("blocks", ()) if block["type"] == "section"]
    assert_inert(sections[0] if sections else attachment["text"])


def test_telegram(receiver, monkeypatch):
    monkeypatch.setattr(NotifyTelegram, "notify_url", f"{receiver.url}/bot")
    receiver.reply = b'{"ok": true}'
    send("tgram://123456789:dummy/42")
    [post] = receiver.got
    assert set(re.findall(r"<(\w+)", post.json["text"])) <= {"b"}
    assert_inert(html.unescape(post.json["text"]))


def test_a_refusal_gives_its_status_and_no_redirect_is_followed(receiver):
    receiver.answers = [(307, {"Location": f"{receiver.url}/elsewhere"})]
    with pytest.raises(Undelivered, match=r"^the service answered 307$"):
        send(f"json://{receiver.address}/here?redirect=yes")
    assert [post.path for post in receiver.got] == ["/here"]


def test_a_silent_service_times_out(receiver, monkeypatch):
    monkeypatch.setattr(services, "SECONDS", 0.2)
    receiver.answering.clear()
    with pytest.raises(Undelivered, match="did not answer"):
        send(f"json://{receiver.address}")
