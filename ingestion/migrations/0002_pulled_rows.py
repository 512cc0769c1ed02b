import bunkerflow.database.fields
from django.db import migrations, models

_ROWS_PULLED_SO_FAR = """
    INSERT INTO ingestion_pulledrow (source, record_id)
    SELECT DISTINCT revision.source, revision.record_id
    FROM ingestion_revision revision JOIN ingestion_batch batch ON batch.id = revision.batch_id
    WHERE batch.channel = 'Batch'
"""
_KEEP_CURSORS_FOR_A_DAY = "UPDATE ingestion_pullcursor SET read_all_at = CURRENT_TIMESTAMP"


class Migration(migrations.Migration):

    dependencies = [
        ('ingestion', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='PulledRow',
            fields=[
                ('pk', models.CompositePrimaryKey('source', 'record_id', blank=True, editable=False, primary_key=True, serialize=False)),
                ('source', bunkerflow.database.fields.KeyField()),
                ('record_id', bunkerflow.database.fields.KeyField()),
                ('missing_since', models.DateTimeField(help_text='When a run reported that the source no longer has it.', null=True)),
            ],
        ),
        migrations.AddField(
            model_name='pullcursor',
            name='read_all_at',
            field=models.DateTimeField(help_text='When a run last read everything. Blank if one is due.', null=True),
        ),
        migrations.AddField(
            model_name='pullcursor',
            name='trail',
            field=models.JSONField(default=list, help_text="A counter's recent values, each after the time when it was read."),
        ),
        migrations.RunSQL([_ROWS_PULLED_SO_FAR, _KEEP_CURSORS_FOR_A_DAY], migrations.RunSQL.noop),
    ]
