from tests.stand_ins.kafka.control import Api, KafkaStandIn

__all__ = ["Api", "KafkaStandIn"]
