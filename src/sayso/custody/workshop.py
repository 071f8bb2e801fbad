"""Takes a work item through its steps. Checks run in the order role, separation, state, capability."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from sayso.consent import permits
from sayso.custody import claims, dispatches, items, refusals, steps, suspension
from sayso.custody.dispatches import Dispatch
from sayso.custody.items import HANDED_IN, Item
from sayso.custody.separation import contributors_of, is_independent
from sayso.custody.steps import TERMS, Deed, Step
from sayso.custody.verifiers import verifier_for
from sayso.identity.principals import Principal
from sayso.ledger.entries import Claim, Custody
from sayso.ledger.log import Ledger
from sayso.ledger.scrub import note_of
from sayso.model.errors import Conflict, Forbidden, InvalidInput, Unauthenticated
from sayso.store import tenant_states
from sayso.store.seam import Transaction
from sayso.store.tenant_states import TenantState

CAPABILITY_SECONDS = 3600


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
            item = Item(id=item_id, title=title, criteria=criteria, author=caller.identity, created=datetime.now(UTC))
            items.save(tx, self._tenant, item)
            self._note(tx, state, item, "create", _Party(caller, dispatch), note="\n".join([title, *criteria]))
            return item

    def capability(self, caller: Principal, item_id: str, step: Step) -> tuple[str, datetime]:
        """A capability for this party, step and attempt, and when it expires."""
        with self._deciding(caller, item_id, step) as (tx, state, item, party):
            if not TERMS[step].takes_capability:
                raise InvalidInput(f"{step} takes no capability")
            expires = time.time() + CAPABILITY_SECONDS
            permit = permits.mint(tx, self._binding(item, step, party), expires)
            self._note(tx, state, item, "capability", party, note=step)
            return permits.as_token(tx, self._tenant, permit), datetime.fromtimestamp(expires, UTC)

    def take(self, caller: Principal, item_id: str, step: Step, deed: Deed) -> Item:
        with self._deciding(caller, item_id, step) as (tx, state, before, party):
            item = steps.after(before, step, deed, caller.identity, party.dispatch_id)
            if step == "verify" and before.verifier is None:
                raise refusals.VerifierNeeded(f"{item.id} has no verifier yet")
            permit = self._consume(tx, before, step, party, deed.capability) if TERMS[step].takes_capability else None
            claim = claims.checked(self._ledger.key_in(tx).name, party.dispatch, before, step, deed)
            if item == before:
                return item
            items.save(tx, self._tenant, item)
            if party.dispatch and step in ("claim", "request-review"):
                items.add_contributor(tx, self._tenant, item, party.dispatch.id)
            # A step that ends an attempt is recorded under that attempt.
            about = replace(before, state=item.state) if item.state == "pending" else item
            note = steps.words_in(step, deed) or None
            self._note(tx, state, about, step, party, note=note, capability=permit, claim=claim)
            return self._staffed(tx, state, item)

    def staff(self) -> None:
        """Draw a verifier for each item that has none, or whose verifier can no longer serve."""
        with self._store.read() as tx:
            state = tenant_states.load(tx, self._tenant)
            waiting = items.select(tx, self._tenant, items.one_of("state", HANDED_IN), HANDED_IN)
            due = [item.id for item in waiting if verifier_for(tx, self._tenant, item, state) != item.verifier]
        for item_id in due if state.halted is None else ():
            with self._store.write() as tx:
                self._staffed(tx, tenant_states.running(tx, self._tenant), items.load(tx, self._tenant, item_id))

    @contextmanager
    def _deciding(
        self, caller: Principal, item_id: str, step: Step
    ) -> Iterator[tuple[Transaction, TenantState, Item, _Party]]:
        """A transaction in which role and separation have been checked. A refusal undoes it, and is then recorded."""
        if caller.role not in TERMS[step].roles:
            raise Forbidden(f"{step} is for the role {' or '.join(TERMS[step].roles)} exactly, not {caller.role}")
        try:
            with self._store.write() as tx:
                state = tenant_states.running(tx, self._tenant)
                item = items.load(tx, self._tenant, item_id)
                party = self._party(tx, caller, item)
                item = self._staffed(tx, state, item)
                self._check_separation(tx, state, item, step, party)
                yield tx, state, item, party
        except (Conflict, Forbidden) as refusal:
            with self._store.write() as tx:
                state, dispatch = tenant_states.load(tx, self._tenant), dispatches.find(tx, self._tenant, caller.key)
                item = items.load(tx, self._tenant, item_id)
                self._note(tx, state, item, step, _Party(caller, dispatch), refused=refusal.code)
                if dispatch and isinstance(refusal, refusals.SelfDealing):
                    suspension.note_attempt(tx, self._ledger, dispatch)
            raise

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
        has_a_part = party.principal.identity == item.reporter or (own is not None and own == item.verifier)
        if state.distinct_parties and step in ("report", "review-complete") and has_a_part:
            raise refusals.SameParty("this tenant wants the reporter, the reviewer and the verifier all to differ")

    def _consume(self, tx: Transaction, item: Item, step: Step, party: _Party, token: str | None) -> str:
        if not token:
            cure = f'POST /v1/work/{item.id}/capabilities {{"step": "{step}"}} gives one'
            raise refusals.MissingCapability(f"{step} needs a `capability`; {cure}")
        permit = permits.in_token(tx, self._tenant, token)
        if permit is None or not permits.consume(tx, permit, self._binding(item, step, party), time.time()):
            raise refusals.CapabilityRejected(
                "the capability is spent or expired, or for another step, item, attempt or party"
            )
        return permit

    def _binding(self, item: Item, step: Step, party: _Party) -> permits.Binding:
        # A request's id is hexadecimal, so no permit for one can pass for a capability.
        holder = dispatches.path_of(party.dispatch.lineage) if party.dispatch else party.principal.identity
        return permits.Binding(self._tenant, item.id, f"step:{step}", f"attempt:{item.attempt}", "custody", holder)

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
