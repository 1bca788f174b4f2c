import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("bots", "0014_buttons_and_commands"),
    ]

    operations = [
        migrations.AddField(
            model_name="bot",
            name="hand_back_minutes",
            field=models.PositiveIntegerField(
                blank=True,
                db_default=1440,
                default=1440,
                help_text="A paused chat goes back to the bot once no member has answered for this long. Null for never.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(525600),
                ],
            ),
        ),
        migrations.AddField(
            model_name="bot",
            name="handoff",
            field=models.BooleanField(db_default=True, default=True, help_text="It may call for a person."),
        ),
        migrations.AlterField(
            model_name="problem",
            name="area",
            field=models.TextField(
                choices=[
                    ("reply", "Replies"),
                    ("memory", "Memory"),
                    ("summary", "Summaries"),
                    ("rules", "Rules"),
                    ("search", "Search by meaning"),
                    ("tags", "Tags"),
                    ("voice", "Voice messages"),
                    ("photos", "Photos"),
                    ("tools", "Tools"),
                    ("web_search", "Web search"),
                    ("specialists", "Specialists"),
                    ("cards", "Cards"),
                    ("sync", "Account sync"),
                    ("attention", "Attention"),
                    ("telegram", "Telegram"),
                ]
            ),
        ),
    ]
