"""Runs the notebook twice on a Sail server, in Sail's own environment, and writes its tables to tables.json.

The first run finds no dataset of deals, as beside a lake that no matcher has run for.
"""

import json
import os
import runpy
import sys
from pathlib import Path

from pysail.spark import SparkConnectServer

server = SparkConnectServer("127.0.0.1", 0)
server.start()
os.environ["SPARK_REMOTE"] = f"sc://127.0.0.1:{server.listening_address[1]}"
lake = os.environ["BUNKERFLOW_LAKE_PATH"]
os.environ["BUNKERFLOW_DEALS_PATH"] = f"{lake}-nothing"
runpy.run_path(sys.argv[1])
del os.environ["BUNKERFLOW_DEALS_PATH"]
spark = runpy.run_path(sys.argv[1])["spark"]
names = ["bronze_events", "silver_events", "silver_trades", "gold_port_grade", "gold_channel_source", "gold_deals"]
tables = {name: [row.asDict() for row in spark.table(f"bunkerflow.{name}").collect()] for name in names}
Path("tables.json").write_text(json.dumps(tables, default=str))
spark.stop()
server.stop()
