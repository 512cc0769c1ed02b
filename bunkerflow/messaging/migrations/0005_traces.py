from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('messaging', '0004_sent_at'),
    ]

    operations = [
        migrations.AddField(
            model_name='outboxentry',
            name='traces',
            field=models.JSONField(help_text="Each message's place in a trace, or one place for all.", null=True),
        ),
    ]
