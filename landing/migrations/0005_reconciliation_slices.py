from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('landing', '0004_document_fields'),
    ]

    operations = [
        migrations.AddField(
            model_name='reconciliation',
            name='started_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name='reconciliation',
            name='kafka_gaps',
            field=models.PositiveBigIntegerField(default=0, help_text='The discrepancies that are gaps in Kafka.'),
        ),
        migrations.AddField(
            model_name='reconciliation',
            name='next_slice_from',
            field=models.DateField(help_text='Blank if the next slice begins a round.', null=True),
        ),
    ]
