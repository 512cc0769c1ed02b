"""The matcher makes its rows again, since its version has been raised."""

from typing import Any

import django.db.models.deletion
from django.db import migrations, models

from bunkerflow.database.fields import KeyField


def _parties() -> list[tuple[str, KeyField]]:
    return [
        ("customer", KeyField(help_text="Blank without a sell side. Null, like the next three, on a shared deal.", null=True)),
        ("customer_key", KeyField(help_text="The name as it is compared.", null=True)),
        ("supplier", KeyField(null=True)),
        ("supplier_key", KeyField(null=True)),
    ]


def _deal(related_name: str) -> Any:
    return models.ForeignKey(
        db_constraint=False,
        db_index=False,
        on_delete=django.db.models.deletion.DO_NOTHING,
        related_name=related_name,
        to="deals.deal",
    )


class Migration(migrations.Migration):
    dependencies = [("deals", "0002_basis_rules")]

    operations = [
        migrations.DeleteModel("Share"),
        migrations.DeleteModel("Placement"),
        migrations.RemoveField("deal", "digest"),
        *(migrations.AddField("deal", name, field) for name, field in _parties()),
        migrations.CreateModel(
            name="Share",
            fields=[
                ("id", KeyField(primary_key=True, serialize=False)),
                ("lane", KeyField()),
                *_parties(),
                ("quantity_mt", models.DecimalField(decimal_places=3, max_digits=18)),
                ("value_usd", models.DecimalField(decimal_places=2, max_digits=18)),
                ("margin_usd", models.DecimalField(decimal_places=2, max_digits=18, null=True)),
                ("deal", _deal("shares")),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(fields=["deal"], name="share_by_deal"),
                    models.Index(fields=["lane"], name="share_by_lane"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Placement",
            fields=[
                ("id", KeyField(help_text="The document's.", primary_key=True, serialize=False)),
                ("lane", KeyField(help_text="The deal's.")),
                ("deal", _deal("placements")),
            ],
            options={"default_permissions": (), "indexes": [models.Index(fields=["lane"], name="placement_by_lane")]},
        ),
        migrations.AddField(
            "basis",
            "checksum",
            models.BigIntegerField(default=0, help_text="Of all rows that the matcher has read and written."),
        ),
        migrations.AddField(
            "basis",
            "acts_checksum",
            models.BigIntegerField(default=0, help_text="Of the decisions and aliases that it has heard of."),
        ),
    ]
