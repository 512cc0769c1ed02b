"""The routes by which an operator acts on deals. Each replies once the deals show the act."""

from collections.abc import Callable

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow.web import bodies
from bunkerflow.web.envelope import ApiError, ok
from bunkerflow.web.errors import RETRY_SOON
from bunkerflow.web.keys import Scope
from bunkerflow.web.openapi import failure, page_of, success
from bunkerflow.web.paging import PageQuery, page
from bunkerflow.web.unknown_names import Shape
from bunkerflow.web.views import validated
from landing.deals import counterparties
from landing.deals.api import replies, requests
from landing.deals.api.reading import TAGS, DealsApiView, found_deal
from landing.deals.matching.documents import Key
from landing.deals.models import Break, CounterpartyAlias, Deal, Decision
from landing.deals.operating import acts
from landing.deals.refusals import NotFound
from landing.deals.reports import queries
from landing.deals.upkeep import following

_REFUSED = failure("It cannot be done. The message says why.")
_DECIDED = {200: success(replies.DecidedSerializer), 409: _REFUSED}


def _settle() -> None:
    if not following.settle():
        message = "Matching is behind. Send the request again: a repeat is safe."
        raise ApiError(503, "matching_behind", message, headers=RETRY_SOON)


class _DecideView(DealsApiView):
    scope = Scope.OPERATE

    def decide(self, request: Request, id: str, act: Callable[[Deal, Key, str, str], Decision]) -> Response:
        body = validated(requests.NewDecisionSerializer, bodies.json_value(request))
        _settle()  # the document may have come a moment ago
        key = body["sourceSystem"].lower(), body["sourceRecordId"]
        decision = act(found_deal(id), key, body["reason"], self.caller.name)
        _settle()
        deal = acts.deal_after(decision)
        return ok({"decisionId": decision.pk, "deal": deal and replies.deals_json([deal])[0]})


class LinkView(_DecideView):
    @extend_schema(operation_id="linkDocument", tags=TAGS, request=requests.NewDecisionSerializer, responses=_DECIDED)
    def post(self, request: Request, id: str) -> Response:
        """Puts a document into this deal, until the decision is withdrawn."""
        return self.decide(request, id, acts.link)


class UnlinkView(_DecideView):
    @extend_schema(operation_id="unlinkDocument", tags=TAGS, request=requests.NewDecisionSerializer, responses=_DECIDED)
    def post(self, request: Request, id: str) -> Response:
        """Keeps a document out of this deal, until the decision is withdrawn."""
        return self.decide(request, id, acts.unlink)


class DecisionsView(DealsApiView):
    scope = Scope.READ
    queries = {"GET": PageQuery}

    @extend_schema(operation_id="listDecisions", tags=TAGS, responses=page_of(replies.DecisionSerializer))
    def get(self, request: Request) -> Response:
        """Every decision, withdrawn ones too, the newest first."""
        return ok(page(Decision.objects.order_by("-id"), self.query, acts.decision_json))


class DecisionView(DealsApiView):
    scope = Scope.OPERATE

    @extend_schema(operation_id="withdrawDecision", tags=TAGS, responses=success(replies.DecisionSerializer))
    def delete(self, request: Request, id: int) -> Response:
        """Withdraws a decision. Its document is matched as if it had never been made."""
        decision = acts.withdraw(id, self.caller.name)
        _settle()
        return ok(acts.decision_json(decision))


def _found_break(id: str) -> Break:
    if not (found := id.isalnum() and queries.breaks({}).filter(id=id).first()):
        raise NotFound("There is no such break. It may have closed by itself.")
    return found


class AcceptView(DealsApiView):
    scope = Scope.OPERATE

    @extend_schema(
        operation_id="acceptBreak",
        tags=TAGS,
        request=requests.AcceptanceSerializer,
        responses=success(replies.BreakSerializer),
    )
    def post(self, request: Request, id: str) -> Response:
        """Closes a break until its figures change."""
        reason = validated(requests.AcceptanceSerializer, bodies.json_value(request))["reason"]
        acts.accept([found := _found_break(id)], reason, self.caller.name)
        return ok(replies.breaks_json([found])[0])


class ReopenView(DealsApiView):
    scope = Scope.OPERATE

    @extend_schema(operation_id="reopenBreak", tags=TAGS, request=None, responses=success(replies.BreakSerializer))
    def post(self, request: Request, id: str) -> Response:
        """Takes back a break's acceptance."""
        validated(Shape, bodies.json_value(request))
        acts.reopen([found := _found_break(id)], self.caller.name)
        return ok(replies.breaks_json([found])[0])


class AliasesView(DealsApiView):
    queries = {"GET": PageQuery}

    @property
    def scope(self) -> Scope:  # type: ignore[override]
        return Scope.OPERATE if self.request.method == "POST" else Scope.READ

    @extend_schema(
        operation_id="listCounterpartyAliases", tags=TAGS, responses=page_of(replies.CounterpartyAliasSerializer)
    )
    def get(self, request: Request) -> Response:
        """Every merged spelling of a counterparty, the oldest first."""
        return ok(page(CounterpartyAlias.objects.order_by("id"), self.query, counterparties.to_json))

    @extend_schema(
        operation_id="addCounterpartyAlias",
        tags=TAGS,
        request=requests.NewCounterpartyAliasSerializer,
        responses={200: success(replies.CounterpartyAliasSerializer), 409: _REFUSED},
    )
    def post(self, request: Request) -> Response:
        """Merges a spelling into a name, in all deals, past ones too. No trade changes."""
        body = validated(requests.NewCounterpartyAliasSerializer, bodies.json_value(request))
        alias = counterparties.merge(body["spelling"], body["name"], self.caller.name)
        _settle()
        return ok(counterparties.to_json(alias))


class AliasView(DealsApiView):
    scope = Scope.OPERATE

    @extend_schema(
        operation_id="removeCounterpartyAlias", tags=TAGS, responses=success(replies.CounterpartyAliasSerializer)
    )
    def delete(self, request: Request, id: int) -> Response:
        """Parts a spelling from its name again."""
        alias = get_object_or_404(CounterpartyAlias, pk=id)
        counterparties.remove(alias, self.caller.name)
        following.settle()  # a repeat would find no alias, so none is asked for
        return ok(counterparties.to_json(alias))
