import bunkerflow.tracing
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('orders', '0004_shared_ids'),
    ]

    operations = [
        migrations.AddField(
            model_name='step',
            name='trace',
            field=models.TextField(db_default='', default=bunkerflow.tracing.here, help_text='Where it was planned, in a trace.'),
        ),
    ]
