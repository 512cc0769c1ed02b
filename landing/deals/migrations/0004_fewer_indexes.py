from django.db import migrations

from bunkerflow.database.operations import drop_pattern_indexes


class Migration(migrations.Migration):
    dependencies = [("deals", "0003_fewer_rows")]

    operations = [
        drop_pattern_indexes(
            "deals_deal", "deals_share", "deals_placement", "deals_break", "deals_fileddocument", "deals_stalelane"
        )
    ]
