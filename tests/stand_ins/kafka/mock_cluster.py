"""librdkafka's mock cluster. The confluent-kafka wheel ships it but gives Python no way to steer it."""

import ctypes
from ctypes import c_char_p, c_int, c_int16, c_size_t, c_void_p
from importlib.metadata import files

from tests.stand_ins.child import LOOPBACK
from tests.stand_ins.kafka.control import Api

BROKER_ID = 1
PRODUCER_HANDLE = 0

# The mock advertises later versions of these, but hangs up on kafka-python's requests in them.
NEWEST_WORKING_VERSION = {
    Api.OFFSET_COMMIT: 7,
    Api.OFFSET_FETCH: 5,
    Api.JOIN_GROUP: 5,
    Api.HEARTBEAT: 3,
    Api.LEAVE_GROUP: 1,
    Api.SYNC_GROUP: 3,
}

SIGNATURES = {
    "conf_new": (c_void_p, []),
    "conf_set": (c_int, [c_void_p, c_char_p, c_char_p, c_char_p, c_size_t]),
    "new": (c_void_p, [c_int, c_void_p, c_char_p, c_size_t]),
    "err2str": (c_char_p, [c_int]),
    "mock_cluster_new": (c_void_p, [c_void_p, c_int]),
    "mock_cluster_bootstraps": (c_char_p, [c_void_p]),
    "mock_broker_set_host_port": (None, [c_void_p, c_int, c_char_p, c_int]),
    "mock_group_initial_rebalance_delay_ms": (None, [c_void_p, c_int]),
    "mock_set_apiversion": (c_int, [c_void_p, c_int16, c_int16, c_int16]),
    "mock_topic_create": (c_int, [c_void_p, c_char_p, c_int, c_int]),
    "mock_push_request_errors_array": (None, [c_void_p, c_int16, c_size_t, ctypes.POINTER(c_int)]),
}


def _load_librdkafka() -> ctypes.CDLL:
    path = next(file for file in files("confluent-kafka") if file.name.startswith("librdkafka"))
    library = ctypes.CDLL(str(path.locate()))
    for name, (result, parameters) in SIGNATURES.items():
        function = getattr(library, f"rd_kafka_{name}")
        function.restype, function.argtypes = result, parameters
    return library


class MockCluster:
    """A cluster of one broker, served by a thread of librdkafka's until the process ends."""

    def __init__(self, first_rebalance_ms: int) -> None:
        self._library = library = _load_librdkafka()
        problem = ctypes.create_string_buffer(256)
        settings = library.rd_kafka_conf_new()
        # Errors only: the handle that owns the cluster would warn that it has no bootstrap servers.
        library.rd_kafka_conf_set(settings, b"log_level", b"3", problem, len(problem))
        owner = library.rd_kafka_new(PRODUCER_HANDLE, settings, problem, len(problem))
        if not owner:
            raise RuntimeError(problem.value.decode())
        self._cluster = library.rd_kafka_mock_cluster_new(owner, 1)
        self.port = int(library.rd_kafka_mock_cluster_bootstraps(self._cluster).rpartition(b":")[2])
        library.rd_kafka_mock_group_initial_rebalance_delay_ms(self._cluster, first_rebalance_ms)
        for api, version in NEWEST_WORKING_VERSION.items():
            self._check(library.rd_kafka_mock_set_apiversion(self._cluster, api, 0, version))

    def advertise(self, port: int) -> None:
        self._library.rd_kafka_mock_broker_set_host_port(self._cluster, BROKER_ID, LOOPBACK.encode(), port)

    def create_topic(self, name: str, partitions: int) -> None:
        self._check(self._library.rd_kafka_mock_topic_create(self._cluster, name.encode(), partitions, 1))

    def inject_errors(self, api: int, codes: list[int]) -> None:
        array = (c_int * len(codes))(*codes)
        self._library.rd_kafka_mock_push_request_errors_array(self._cluster, api, len(codes), array)

    def _check(self, code: int) -> None:
        if code:
            raise RuntimeError(self._library.rd_kafka_err2str(code).decode())
