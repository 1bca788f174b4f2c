from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("bots", "0015_attention"),
    ]

    operations = [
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
                    ("actions", "Actions"),
                    ("mcp", "MCP servers"),
                    ("webhooks", "Webhooks"),
                    ("sites", "Sites"),
                    ("web_chat", "Web chat"),
                    ("telegram", "Telegram"),
                ]
            ),
        ),
    ]
