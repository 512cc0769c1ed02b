from django.db import migrations

from bunkerflow.database.operations import store_as_given


class Migration(migrations.Migration):
    dependencies = [("messaging", "0007_fewer_indexes")]

    operations = [store_as_given("messaging_outboxentry", "messages")]
