from django.db import migrations

from bunkerflow.database.operations import drop_pattern_indexes


class Migration(migrations.Migration):
    dependencies = [("messaging", "0006_not_before")]

    operations = [drop_pattern_indexes("messaging_deadletter")]
