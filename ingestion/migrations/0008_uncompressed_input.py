from django.db import migrations

from bunkerflow.database.operations import store_as_given


class Migration(migrations.Migration):
    dependencies = [("ingestion", "0007_mappings")]

    operations = [store_as_given("ingestion_batch", "raw_records"), store_as_given("ingestion_receipt", "marks")]
