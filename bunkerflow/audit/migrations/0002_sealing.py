import bunkerflow.database.fields
import django.db.models.deletion
from typing import Any

from django.db import migrations, models
from django.db.models.functions import Cast, Coalesce, Substr


def name_records(apps: Any, schema_editor: Any) -> None:
    """Gives each act on a dead letter that letter's record id."""
    prefix = 'dead letter '
    letter_id = Cast(Substr(models.OuterRef('subject'), len(prefix) + 1), models.BigIntegerField())
    letters = apps.get_model('messaging', 'DeadLetter').objects.filter(id=letter_id)
    acts = apps.get_model('audit', 'AuditEntry').objects.filter(subject__regex=rf'^{prefix}[0-9]+$')
    acts.update(record_id=Coalesce(models.Subquery(letters.values('record_id')), 'record_id'))


class Migration(migrations.Migration):

    dependencies = [
        ('audit', '0001_initial'),
        ('messaging', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Bundle',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('start', models.PositiveBigIntegerField()),
                ('leaves', models.BinaryField()),
            ],
            options={
                'default_permissions': [],
            },
        ),
        migrations.CreateModel(
            name='Log',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('origin', models.TextField()),
                ('size', models.PositiveBigIntegerField(default=0)),
                ('checkpoint', models.TextField(default='', help_text='The latest signed note. It follows `size` in a moment.')),
                ('verifier_keys', models.JSONField(default=list, help_text='Of all that have signed, the latest first.')),
                ('stopped_by', models.TextField(default='', help_text='Why sealing has stopped, if it has.')),
            ],
            options={
                'default_permissions': [],
            },
        ),
        migrations.CreateModel(
            name='Position',
            fields=[
                ('name', bunkerflow.database.fields.KeyField(primary_key=True, serialize=False)),
                ('index', models.BigIntegerField()),
            ],
            options={
                'default_permissions': [],
            },
        ),
        migrations.CreateModel(
            name='Tile',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('level', models.PositiveSmallIntegerField()),
                ('number', models.PositiveBigIntegerField()),
                ('hashes', models.BinaryField()),
            ],
            options={
                'default_permissions': [],
            },
        ),
        migrations.AddField(
            model_name='auditentry',
            name='reason',
            field=models.TextField(db_default=''),
        ),
        migrations.AddField(
            model_name='auditentry',
            name='record_id',
            field=bunkerflow.database.fields.KeyField(db_default='', help_text="The source's id of the record that it concerns, if there is one."),
        ),
        migrations.AddField(
            model_name='auditentry',
            name='sealed_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddIndex(
            model_name='auditentry',
            index=models.Index(fields=['record_id'], name='act_by_record'),
        ),
        migrations.AddIndex(
            model_name='auditentry',
            index=models.Index(condition=models.Q(('sealed_at', None)), fields=['id'], name='act_unsealed'),
        ),
        migrations.AddField(
            model_name='bundle',
            name='log',
            field=models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, to='audit.log'),
        ),
        migrations.AddField(
            model_name='tile',
            name='log',
            field=models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, to='audit.log'),
        ),
        migrations.AddConstraint(
            model_name='bundle',
            constraint=models.UniqueConstraint(fields=('log', 'start'), name='one_bundle'),
        ),
        migrations.AddConstraint(
            model_name='tile',
            constraint=models.UniqueConstraint(fields=('log', 'level', 'number'), name='one_tile'),
        ),
        migrations.RunPython(name_records, migrations.RunPython.noop),
    ]
