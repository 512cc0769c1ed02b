import bunkerflow.database.fields
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('messaging', '0002_stream_positions_and_gaps'),
    ]

    operations = [
        migrations.CreateModel(
            name='BrokerRoute',
            fields=[
                ('destination', bunkerflow.database.fields.KeyField(primary_key=True, serialize=False)),
                ('since', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
    ]
