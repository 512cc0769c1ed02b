from django.db import migrations

from bunkerflow.database.operations import drop_pattern_indexes


class Migration(migrations.Migration):
    dependencies = [("landing", "0007_listed_at")]

    operations = [drop_pattern_indexes("landing_letterstub")]
