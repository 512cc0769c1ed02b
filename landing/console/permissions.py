"""What each page and action needs. `groups` gives these out."""

VIEW_LETTERS = ["messaging.view_deadletter"]
VIEW_TRADES = ["landing.view_landedevent", *VIEW_LETTERS]
VIEW_SOURCES = ["ingestion.view_pullrun"]
VIEW_DEALS = ["deals.view_deal", "deals.view_break"]
VIEW_OVERVIEW = [*VIEW_TRADES, *VIEW_SOURCES]

REPLAY = ["console.replay_letters"]
DISCARD = ["console.discard_letters"]
ADD_ALIAS = ["ingestion.add_alias"]
PULL = ["console.pull_sources"]
ACKNOWLEDGE_DRIFT = ["console.acknowledge_drift"]
ACKNOWLEDGE_GAPS = ["messaging.acknowledge_gaps"]
UPLOAD = ["console.upload_files"]
DECIDE = ["deals.decide_deal"]
ACCEPT = ["deals.accept_break"]
MERGE = ["deals.merge_counterparty"]
