import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.http.multipartparser import MultiPartParser, MultiPartParserError
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from bunkerflow.contract.problems import Problem, quote
from bunkerflow.web import bodies
from bunkerflow.web.envelope import ApiError, invalid_request, ok
from bunkerflow.web.keys import Scope
from bunkerflow.web.openapi import failure, success
from bunkerflow.web.views import ApiView
from ingestion.api import file_shapes
from ingestion.channels import files

_TOO_LARGE = ("archive_too_large", "record_too_large", "workbook_too_large")
_STATUSES = {"empty_file": 400, "unsupported_format": 415, **dict.fromkeys(_TOO_LARGE, 413)}
_FORM_OVERHEAD_BYTES = 64 * 1024


class IngestFileView(ApiView):
    scope = Scope.INGEST
    queries = {"POST": file_shapes.FileQuerySerializer}

    @extend_schema(
        operation_id="ingestFile",
        tags=["ingest"],
        request=file_shapes.BODIES,
        responses={
            200: success(file_shapes.FileReportSerializer),
            422: failure("The file was refused whole, and nothing of it was stored."),
        },
    )
    def post(self, request: Request) -> Response:
        """Takes CSV, a workbook, JSON or JSON Lines of up to 100 MiB. Sending a file again changes nothing."""
        query = self.query
        source, name = query.pop("source"), query.pop("name", None)
        self.caller.require_source(source)
        with _upload(request) as (file, own_name):
            name = name or own_name or f"request {request.META['HTTP_X_REQUEST_ID']}"
            try:
                return ok(files.import_file(file, name, source, files.Options(**query), by=self.caller.name).to_json())
            except files.FileRefused as refusal:
                raise ApiError(_STATUSES.get(refusal.code, 422), refusal.code, str(refusal), refusal.details) from None


@contextmanager
def _upload(request: Request) -> Iterator[tuple[IO[bytes], str | None]]:
    """Opens the body itself, or the one file of a form. Either way it waits on disk, not in memory."""
    if request.headers.get("Content-Encoding", "identity").lower() != "identity":
        raise ApiError(415, "unsupported_media_type", "Send the file uncompressed.")
    is_form = request.content_type.lower().startswith("multipart/form-data")
    with tempfile.TemporaryFile() as body:
        body.writelines(bodies.chunks(request, files.MAX_UPLOAD_BYTES + is_form * _FORM_OVERHEAD_BYTES))
        if not is_form:
            yield body, None
            return
        with _form_file(request, body) as part:
            yield part


@contextmanager
def _form_file(request: Request, body: IO[bytes]) -> Iterator[tuple[IO[bytes], str | None]]:
    meta = {"CONTENT_TYPE": request.content_type, "CONTENT_LENGTH": body.seek(0, os.SEEK_END)}
    body.seek(0)
    try:
        values, parts = MultiPartParser(meta, body, [TemporaryFileUploadHandler()], "utf-8").parse()
    except MultiPartParserError as error:
        raise invalid_request(Problem("", "invalid_form", f"The form is malformed: {quote(str(error))}.")) from None
    uploads = [upload for _, listed in parts.lists() for upload in listed]
    try:
        # A dryRun among the form's fields must not be passed over, and the file then stored.
        if len(uploads) != 1 or values:
            message = "The form must hold one file and nothing else. Options go in the query string."
            raise invalid_request(Problem("file", "invalid_form", message))
        if uploads[0].size > files.MAX_UPLOAD_BYTES:
            raise ApiError(413, "body_too_large", "The file is larger than 100 MiB.")
        yield uploads[0].file, uploads[0].name
    finally:
        for upload in uploads:
            upload.close()
