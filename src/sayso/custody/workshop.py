"""Takes a work item through its steps. Checks run in the order role, separation, state, capability."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from sayso.custody import capabilities, claims, dispatches, items, refusals, steps, suspension
from sayso.custody.dispatches import Dispatch
from sayso.custody.items import HANDED_IN, Item
from sayso.custody.separation import contributors_of, is_independent
from sayso.custody.steps import TERMS, Deed, Step
from sayso.custody.verifiers import keeping_seats, verifier_for
from sayso.identity.principals import Principal
from sayso.ledger.entries import Claim, Custody
from sayso.ledger.log import Ledger
from sayso.ledger.scrub import note_of
from sayso.model.errors import Conflict, Forbidden, InvalidInput, Unauthenticated
from sayso.model.redact import redact
from sayso.store import tenant_states
from sayso.store.seam import Transaction
from sayso.store.tenant_states import TenantState


class _Party(Struct, frozen=True):
    """A person has no dispatch. Anyone else has one."""

    principal: Principal
    dispatch: Dispatch | None

    @property
    def dispatch_id(self) -> str | None:
        return None if self.dispatch is None else self.dispatch.id


class Workshop:
    """One tenant's work. `anchor_enforced` says that the way in demands a human anchor whatever the tenant has set."""

    def __init__(self, ledger: Ledger, *, anchor_enforced: bool) -> None:
        self._ledger = ledger
        self._store = ledger.store
        self._tenant = ledger.tenant
        self._anchor_enforced = anchor_enforced

    def create(self, caller: Principal, title: str, criteria: tuple[str, ...]) -> Item:
        with self._store.write() as tx:
            state = tenant_states.running(tx, self._tenant)
            dispatch = dispatches.find(tx, self._tenant, caller.key)
            if dispatch and dispatch.scope is not None:
                raise refusals.OutOfScope("this dispatch is for certain work items, and cannot make others")
            while items.select(tx, self._tenant, "id = ?", (item_id := f"w{secrets.token_hex(6)}",)):
                pass
            title, criteria = redact(title), tuple(map(redact, criteria))
            item = Item(id=item_id, title=title, criteria=criteria, author=caller.identity, created=datetime.now(UTC))
            items.save(tx, self._tenant, item)
            self._note(tx, state, item, "create", _Party(caller, dispatch), note="\n".join([title, *criteria]))
            return item

    def capability(self, caller: Principal, item_id: str, step: Step) -> tuple[str, datetime]:
        """A capability for this party, step and attempt, and when it expires."""
        with self._deciding(caller, item_id, step) as (tx, state, item, party):
            if not TERMS[step].takes_capability:
                raise InvalidInput(f"{step} takes no capability")
            granted = capabilities.grant(tx, self._purpose(item, step, party))
            if granted.is_new:
                self._note(tx, state, item, "capability", party, note=step)
            return granted.token, granted.expires

    def take(self, caller: Principal, item_id: str, step: Step, deed: Deed) -> Item:
        with self._deciding(caller, item_id, step) as (tx, state, before, party):
            item = steps.after(before, step, deed, caller.identity, party.dispatch_id)
            if step == "verify" and before.verifier is None:
                raise refusals.VerifierNeeded(f"{item.id} has no verifier yet")
            permit = None
            if TERMS[step].takes_capability:
                permit = capabilities.consume(tx, self._purpose(before, step, party), deed.capability)
            claim = claims.checked(self._ledger.key_in(tx).name, party.dispatch, before, step, deed)
            if item == before:
                return item
            if party.dispatch and step in ("claim", "request-review"):
                line = dispatches.line_of(tx, self._tenant, party.dispatch.id)
                with keeping_seats(tx, self._tenant, state, line, before, item.artifact):
                    items.save(tx, self._tenant, item)
                    items.add_contributor(tx, self._tenant, item, party.dispatch.id)
            else:
                items.save(tx, self._tenant, item)
            # A step that ends an attempt is recorded under that attempt.
            about = replace(before, state=item.state) if item.state == "pending" else item
            note = steps.words_in(step, deed) or None
            self._note(tx, state, about, step, party, note=note, capability=permit, claim=claim)
            return self._staffed(tx, state, item)

    def staff(self) -> None:
        """Draw a verifier for each item that has none, or whose verifier can no longer serve."""
        with self._store.read() as tx:
            waiting = items.select(tx, self._tenant, items.one_of("state", HANDED_IN), HANDED_IN)
        for item in waiting:
            self._staff(item.id)

    def _staff(self, item_id: str) -> None:
        with self._store.read() as tx:
            state, item = tenant_states.load(tx, self._tenant), items.load(tx, self._tenant, item_id)
            is_waiting = state.halted is None and item.state in HANDED_IN
            if not is_waiting or verifier_for(tx, self._tenant, item, state) == item.verifier:
                return
        with self._store.write() as tx:
            self._staffed(tx, tenant_states.running(tx, self._tenant), items.load(tx, self._tenant, item_id))

    @contextmanager
    def _deciding(
        self, caller: Principal, item_id: str, step: Step
    ) -> Iterator[tuple[Transaction, TenantState, Item, _Party]]:
        """A transaction in which role and separation have been checked. A refusal undoes it, and is then recorded."""
        if caller.role not in TERMS[step].roles:
            raise Forbidden(f"{step} is for the role {' or '.join(TERMS[step].roles)} exactly, not {caller.role}")
        # In a transaction of its own, so that a refusal does not undo the draw.
        self._staff(item_id)
        try:
            with self._store.write() as tx:
                state = tenant_states.running(tx, self._tenant)
                item = items.load(tx, self._tenant, item_id)
                party = self._party(tx, caller, item)
                self._check_separation(tx, state, item, step, party)
                yield tx, state, item, party
        except (Conflict, Forbidden) as refusal:
            self._record_refusal(caller, item_id, step, refusal)
            raise

    def _record_refusal(self, caller: Principal, item_id: str, step: Step, refusal: Conflict | Forbidden) -> None:
        """A repeated one is left out, so that a loop does not fill the ledger. Suspension bounds self-dealing."""
        with self._store.write() as tx:
            state, dispatch = tenant_states.load(tx, self._tenant), dispatches.find(tx, self._tenant, caller.key)
            item = items.load(tx, self._tenant, item_id)
            is_first = items.add_refusal(tx, self._tenant, item, caller.identity, step, refusal.code)
            offender = dispatch if isinstance(refusal, refusals.SelfDealing) else None
            if is_first or offender:
                self._note(tx, state, item, step, _Party(caller, dispatch), refused=refusal.code)
            if offender:
                suspension.note_attempt(tx, self._ledger, offender)

    def _party(self, tx: Transaction, caller: Principal, item: Item) -> _Party:
        if caller.is_person:
            return _Party(caller, None)
        dispatch = dispatches.line_of(tx, self._tenant, caller.key)[-1]
        if dispatch.status != "active":
            raise Unauthenticated(f"this dispatch is now {dispatch.status}")
        if not dispatch.reaches(item.id):
            raise refusals.OutOfScope(f"this dispatch is not for {item.id}")
        return _Party(caller, dispatch)

    def _check_separation(self, tx: Transaction, state: TenantState, item: Item, step: Step, party: _Party) -> None:
        terms, own = TERMS[step], party.dispatch_id
        if terms.by_the_holder and item.holder not in (None, own):
            raise refusals.NotAssignedAgent(f"only the dispatch that holds {item.id} can {step} it")
        if terms.self_dealing is None:
            return
        contributors = contributors_of(tx, self._tenant, item)
        if own and not is_independent(dispatches.line_of(tx, self._tenant, own), contributors, state.separation):
            kin = "root" if state.separation == "root" else "line of descent"
            raise terms.self_dealing(f"your {kin} or your agent had a hand in {item.id}, so another must {step} it")
        if item.holder is None:
            raise refusals.MissingAssignedAgent(f"nobody holds {item.id}, so there is nobody's work to {step}")
        if step == "verify" and item.verifier not in (None, own):
            raise refusals.NotTheVerifier(f"another dispatch was drawn to verify {item.id}")
        if state.distinct_parties and _doubles_up(item, step, party):
            raise refusals.SameParty("this tenant wants the reporter, the reviewer and the verifier all to differ")

    def _purpose(self, item: Item, step: Step, party: _Party) -> capabilities.Purpose:
        holder = dispatches.path_of(party.dispatch.lineage) if party.dispatch else party.principal.identity
        return capabilities.Purpose(self._tenant, item.id, step, item.attempt, holder)

    def _staffed(self, tx: Transaction, state: TenantState, item: Item) -> Item:
        if item.state not in HANDED_IN:
            return item
        verifier = verifier_for(tx, self._tenant, item, state)
        staffed = replace(item, verifier=verifier, verifier_needed=verifier is None)
        if staffed != item:
            items.save(tx, self._tenant, staffed)
            if verifier is None or item.verifier is not None:
                self._note(tx, state, staffed, "verifier_needed", None)
            if verifier is not None:
                self._note(tx, state, staffed, "verifier_drawn", None, note=verifier)
        return staffed

    def _note(
        self,
        tx: Transaction,
        state: TenantState,
        item: Item,
        step: str,
        party: _Party | None,
        *,
        note: str | None = None,
        capability: str | None = None,
        claim: Claim | None = None,
        refused: str | None = None,
    ) -> None:
        entry = Custody(
            time=datetime.now(UTC),
            item=item.id,
            step=step,
            refused=refused,
            state=item.state,
            attempt=item.attempt,
            artifact=item.artifact,
            by=party.principal.identity if party else None,
            lineage=party.dispatch.lineage if party and party.dispatch else None,
            separation=state.separation,
            anchor_enforced=self._anchor_enforced or state.require_anchor,
            capability=capability,
            note=None if note is None else note_of(note),
            claim=claim,
        )
        self._ledger.append(tx, entry)
        tx.announce()


def _doubles_up(item: Item, step: Step, party: _Party) -> bool:
    """Whether the step would leave one party with two of the three parts."""
    identity = party.principal.identity
    if step == "verify":
        # The setting may be newer than the report and the review.
        return item.reviewer is not None and len({item.reporter, item.reviewer, identity}) < 3
    is_verifier = party.dispatch is not None and party.dispatch.id == item.verifier
    return step != "reject" and (is_verifier or (step == "review-complete" and identity == item.reporter))
