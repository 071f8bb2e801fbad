"""A tool as the process that has it knows it."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from msgspec.structs import replace

from sayso.consent.payloads import check_schema
from sayso.consent.records import Contract
from sayso.consent.signatures import Signature, as_json
from sayso.model.action import Action
from sayso.model.declaration import Declaration, Derivations
from sayso.model.envelope import is_currency
from sayso.model.errors import InvalidInput, InvalidPayload, SaysoError


class Tool:
    def __init__(
        self,
        name: str,
        *,
        function: Callable[..., Any] | None = None,
        schema: Mapping[str, Any] | None = None,
        declaration: Declaration | None = None,
        derive: Derivations | None = None,
        idempotent: bool = False,
        context: Collection[str] = (),
    ) -> None:
        self.name = name
        self.function = function
        self._derive = dict(derive or {})
        self.signature = Signature(function, name, context) if function else None
        if schema is not None:
            check_schema(name, dict(schema))
        elif self.signature:
            schema = self.signature.schema(self._derive)
        fields = [*(schema or {}).get("properties", ()), *self._derive]
        if declaration and schema:
            currency = None if is_currency(declaration.currency) else declaration.currency
            for role, field in {
                "target": declaration.target,
                "amount": declaration.amount,
                "currency": currency,
                "artifact": declaration.artifact,
            }.items():
                if field and field not in fields:
                    raise InvalidInput(f"the {role} of {name} must name one of its arguments, and {field} does not")
        defaults = self.signature.defaults() if self.signature else {}
        self.contract = Contract(as_json(schema), declaration, defaults, tuple(self._derive), idempotent)

    def complete(self, action: Action) -> Action:
        """Add the derived fields to a payload that has passed its schema."""
        arguments = self.signature.typed(action.args) if self.signature else as_json(action.args)
        derived = {}
        for field, work_out in self._derive.items():
            try:
                arguments[field] = work_out(dict(arguments))
                derived[field] = as_json(arguments[field])
            except SaysoError:
                raise
            except Exception as error:
                raise InvalidPayload(f"the {field} of {self.name} cannot be worked out: {error!r}") from error
        return replace(action, args=action.args | derived)
