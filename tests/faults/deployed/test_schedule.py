import pytest

from tests.support.programs import eventually

pytestmark = pytest.mark.only_on("postgres")


@pytest.mark.long
def test_redis_is_flushed_while_two_schedulers_double_every_task(deployment):
    feed = deployment.feed
    deployment.start("celery-beat 2")
    with deployment.load():
        for _ in range(3):
            wanted = feed.pulls + 3
            eventually(lambda: feed.pulls >= wanted)  # noqa: B023
            deployment.redis.flush()
    assert deployment.stop("celery-beat 2") == [0]
    deployment.verify()
