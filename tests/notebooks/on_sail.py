"""Runs the notebook twice on a Sail server, in Sail's own environment, and writes its tables to tables.json."""

import json
import os
import runpy
import sys
from pathlib import Path

from pysail.spark import SparkConnectServer

server = SparkConnectServer("127.0.0.1", 0)
server.start()
os.environ["SPARK_REMOTE"] = f"sc://127.0.0.1:{server.listening_address[1]}"
runpy.run_path(sys.argv[1])
spark = runpy.run_path(sys.argv[1])["spark"]
names = ["bronze_events", "silver_events", "silver_trades", "gold_port_grade", "gold_channel_source"]
tables = {name: [row.asDict() for row in spark.table(f"bunkerflow.{name}").collect()] for name in names}
Path("tables.json").write_text(json.dumps(tables, default=str))
spark.stop()
server.stop()
