"""The base of the orders' views, which turns an error of the domain into its HTTP reply."""

from rest_framework.response import Response

from bunkerflow.orders import errors
from bunkerflow.web.envelope import ApiError
from bunkerflow.web.keys import Scope
from bunkerflow.web.views import ApiView

_STATUS = {
    errors.Invalid: 400,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Compensated: 422,
    errors.NotBooked: 502,
    errors.Unavailable: 503,
}


class OrdersView(ApiView):
    scope: Scope = Scope.ORDERS

    def handle_exception(self, exc: Exception) -> Response:
        return super().handle_exception(_to_http(exc) if isinstance(exc, errors.OrderError) else exc)


def _to_http(error: errors.OrderError) -> ApiError:
    status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
    headers = {"Location": f"/api/v1/workflows/{error.workflow_id}"} if error.workflow_id else {}
    if isinstance(error, errors.Unavailable) and error.retry_after_seconds:
        headers["Retry-After"] = str(error.retry_after_seconds)
    return ApiError(status, error.code, str(error), error.details, headers)
