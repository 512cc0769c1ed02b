from django.db import migrations

from bunkerflow.database.operations import drop_pattern_indexes


class Migration(migrations.Migration):
    dependencies = [("audit", "0002_sealing")]

    operations = [drop_pattern_indexes("audit_position", "audit_auditentry")]
