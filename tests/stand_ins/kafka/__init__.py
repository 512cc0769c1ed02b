from tests.stand_ins.kafka.control import Api, KafkaProxy

__all__ = ["Api", "KafkaProxy"]
