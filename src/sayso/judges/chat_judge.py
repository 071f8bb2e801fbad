"""Any OpenAI-compatible model as a judge."""

from sayso.judges import logprobs, wording
from sayso.judges.answer import CLASSES, Answer, NoAnswer, bare_word, class_named
from sayso.judges.chat import Chat, Completion, Unfinished
from sayso.judges.criteria import Criteria
from sayso.judges.question import Question
from sayso.outbound.faults import Outage, TimedOut

BUDGET = 16
# A reasoning model spends its budget before it writes a word.
LARGER_BUDGET = 1024


class ChatJudge:
    def __init__(self, chat: Chat, criteria: Criteria) -> None:
        self._chat, self._wording = chat, criteria
        self.criteria = criteria.digest

    def answer(self, question: Question, end: float) -> Answer:
        completion = self._complete(wording.messages(self._wording, question), end)
        if not (text := logprobs.plain(completion.text)).isalpha():
            raise NoAnswer("malformed_reply", "the model's answer is not one word")
        word = class_named(text)
        if not completion.tokens:
            return bare_word(word, completion.details)
        shares = logprobs.weigh(word, completion.tokens)
        return Answer(max(CLASSES, key=shares.__getitem__), shares, "logprobs", completion.details)

    def _complete(self, messages: list[dict[str, str]], end: float) -> Completion:
        try:
            return self._chat.complete(messages, BUDGET, end, weighed=True)
        except Unfinished as first:
            try:
                return self._chat.complete(messages, LARGER_BUDGET, end, weighed=True)
            except (Outage, TimedOut) as second:
                # This judge has spoken, and may have been about to deny. No other stands in for it.
                raise NoAnswer(first.code, f"{first}, and on the retry {second}") from None
