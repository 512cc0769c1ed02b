from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('landing', '0005_reconciliation_slices'),
    ]

    operations = [
        migrations.AddField(
            model_name='landing',
            name='sealed_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddIndex(
            model_name='landing',
            index=models.Index(condition=models.Q(('sealed_at', None)), fields=['id'], name='landing_unsealed'),
        ),
    ]
