# Databricks notebook source
# MAGIC %md
# MAGIC # BunkerFlow lakehouse
# MAGIC
# MAGIC Builds Delta tables from BunkerFlow's Parquet lake. Every run replaces them, so it is safe to run again.
# MAGIC
# MAGIC | Parameter | Meaning |
# MAGIC |---|---|
# MAGIC | `lake_path` | The folder that holds the `dt=YYYY-MM-DD` folders |
# MAGIC | `deals_path` | The dataset of deals. By default it is beside the lake: `lake_path` with `-deals` added |
# MAGIC | `schema` | Where the tables go |

# COMMAND ----------

import os

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession, Window
from pyspark.sql import functions as sql

spark = SparkSession.builder.getOrCreate()


def parameter(name: str, default: str) -> str:
    """A widget on Databricks, and elsewhere an environment variable such as BUNKERFLOW_LAKE_PATH."""
    if utilities := globals().get("dbutils"):
        utilities.widgets.text(name, default)
        return utilities.widgets.get(name)
    return os.environ.get(f"BUNKERFLOW_{name.upper()}", default)


lake_path = parameter("lake_path", "/Volumes/workspace/default/bunkerflow/lake")
deals_path = parameter("deals_path", "") or f"{lake_path.rstrip('/')}-deals"
documents_path = parameter("documents_path", "") or f"{lake_path.rstrip('/')}-documents"
schema = parameter("schema", "bunkerflow")
spark.sql(f"CREATE SCHEMA IF NOT EXISTS {schema}")

# Spelled out, because Databricks may otherwise switch on deletion vectors, which Fabric's pipelines cannot read.
TABLE_PROPERTIES = {
    "delta.enableDeletionVectors": "false",
    "delta.minReaderVersion": "1",
    "delta.minWriterVersion": "2",
}


def save(name: str, rows: DataFrame) -> DataFrame:
    """Returns the stored table, so that later steps do not read a lake that has moved on."""
    writer = rows.write.format("delta").mode("overwrite").options(overwriteSchema="true", **TABLE_PROPERTIES)
    writer.saveAsTable(f"{schema}.{name}")
    return spark.table(f"{schema}.{name}")


# COMMAND ----------

# MAGIC %md
# MAGIC ## Bronze: as landed

# COMMAND ----------

bronze = save("bronze_events", spark.read.parquet(lake_path).withColumn("dt", sql.col("dt").cast("date")))

# COMMAND ----------

# MAGIC %md
# MAGIC ## Silver: one row per event, then one per current trade
# MAGIC
# MAGIC An amendment may move a trade to another date, and a cancellation is filed under the day it arrived.
# MAGIC So choose the newest revision first, and filter by date afterwards.

# COMMAND ----------

SNAKE_CASE = {
    "EventId": "event_id",
    "EventType": "event_type",
    "SchemaVersion": "schema_version",
    "SourceSystem": "source_system",
    "SourceRecordId": "source_record_id",
    "Revision": "revision",
    "Channel": "channel",
    "OccurredAtUtc": "occurred_at_utc",
    "IngestedAtUtc": "ingested_at_utc",
    "TradeReference": "trade_reference",
    "VesselImo": "vessel_imo",
    "Port": "port",
    "Product": "product",
    "QuantityMt": "quantity_mt",
    "PriceUsdPerMt": "price_usd_per_mt",
    "TotalUsd": "total_usd",
    "Counterparty": "counterparty",
    "TradedAtUtc": "traded_at_utc",
    "dt": "occurred_on",
}
renamed = bronze.select(*(sql.col(old).alias(new) for old, new in SNAKE_CASE.items()))
events = save("silver_events", renamed.dropDuplicates(["event_id"]))

newest_first = Window.partitionBy("source_system", "source_record_id").orderBy(sql.desc("revision"))
newest = events.withColumn("age", sql.row_number().over(newest_first)).where(sql.col("age") == 1).drop("age")
trades = save("silver_trades", newest.where(sql.col("event_type") != "bunker.trade.cancelled"))

# COMMAND ----------

# MAGIC %md
# MAGIC ## Gold: the figures of `bunkerflow report`, and where events came from

# COMMAND ----------


def mean(total: Column, weight: Column) -> Column:
    """Rounded half-up to the cent, once. Plain division would round to six places first, and could be a cent off."""
    total, weight = total.cast("decimal(28,7)"), weight.cast("decimal(18,3)")
    half_cents, divisor = total * 200 + weight, weight * 2
    cents = ((half_cents - half_cents % divisor) / divisor).cast("decimal(18,0)")
    return (cents / 100).cast("decimal(18,2)")


# Fees, credits and deliveries are left out, as each was stored. `report` goes by the configuration now in force.
counted = trades.where(sql.col("total_usd").isNotNull())
if not counted.where(sql.col("schema_version") == 2).isEmpty():
    documents = spark.read.parquet(documents_path)
    left_out = documents.where((sql.col("Document") == "delivery") | (sql.col("AmountUsd") < 0))
    counted = counted.join(left_out.select(sql.col("EventId").alias("event_id")), "event_id", "left_anti")

tonnes, price = sql.col("quantity_mt").cast("decimal(12,3)"), sql.col("price_usd_per_mt").cast("decimal(12,4)")
by_port_and_grade = save(
    "gold_port_grade",
    counted.groupBy("port", "product").agg(
        sql.count("*").alias("trades"),
        sql.round(sql.sum(tonnes), 1).alias("total_mt"),
        sql.sum("total_usd").alias("total_usd"),
        mean(sql.sum(price), sql.count("*")).alias("avg_price"),
        mean(sql.sum(tonnes * price), sql.sum(tonnes)).alias("weighted_price"),
        sql.count_distinct("vessel_imo").alias("vessels"),
    ),
)
by_port_and_grade.orderBy(sql.desc("total_usd")).show(50)

# COMMAND ----------

by_channel_and_source = save(
    "gold_channel_source",
    events.groupBy("channel", "source_system").agg(
        sql.count("*").alias("events"),
        sql.count_distinct("source_record_id").alias("trades"),
        sql.min("ingested_at_utc").alias("first_ingested_at_utc"),
        sql.max("ingested_at_utc").alias("last_ingested_at_utc"),
    ),
)
by_channel_and_source.orderBy(sql.desc("events")).show(50)

# COMMAND ----------

# MAGIC %md
# MAGIC ## Deals: each tonne once, as in `GET /deals/summary`
# MAGIC
# MAGIC The gateway has matched the documents already. The dataset exists once `serve`, `match_deals` or
# MAGIC `bunkerflow deals` has run. While a deal moves to another date, a reader may meet it under both.

# COMMAND ----------

DEAL_COLUMNS = {
    "DealId": "deal_id",
    "Date": "date",
    "VesselImo": "vessel_imo",
    "Port": "port",
    "Product": "product",
    "Stage": "stage",
    "QuantityMt": "quantity_mt",
    "ValueUsd": "value_usd",
    "MarginUsd": "margin_usd",
    "Json": "json",
}


def save_deals(stored: DataFrame) -> None:
    renamed = stored.select(*(sql.col(old).alias(new) for old, new in DEAL_COLUMNS.items()))
    deals = save("silver_deals", renamed.dropDuplicates(["deal_id"]))
    totals = deals.groupBy("port", "product").agg(
        sql.count("*").alias("deals"),
        sql.sum("quantity_mt").alias("total_mt"),
        sql.sum("value_usd").alias("value_usd"),
        sql.sum("margin_usd").alias("margin_usd"),
    )
    save("gold_deals", totals).orderBy(sql.desc("value_usd")).show(50)


try:
    stored_deals = spark.read.parquet(deals_path).select(*DEAL_COLUMNS)
    stored_deals.count()
except AnalysisException as error:
    print(f"There are no tables of deals, because none could be read from {deals_path}: {error}")
    for name in ("silver_deals", "gold_deals"):  # an earlier run's would pass for current
        spark.sql(f"DROP TABLE IF EXISTS {schema}.{name}")
else:
    save_deals(stored_deals)
