import django.db.models.deletion
import django.db.models.functions.datetime
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0006_limited_keys"),
        ("bots", "0016_connections"),
        ("telegram", "0007_menus_and_uploads"),
    ]

    operations = [
        migrations.AddField(
            model_name="connection",
            name="checked_at",
            field=models.DateTimeField(
                db_default=django.db.models.functions.datetime.Now(), db_index=True, default=django.utils.timezone.now
            ),
        ),
        migrations.AddField(
            model_name="connection",
            name="conflict_at",
            field=models.DateTimeField(help_text="When another program last took over the polling.", null=True),
        ),
        migrations.AddField(
            model_name="connection",
            name="silent_since",
            field=models.DateTimeField(help_text="No check has had an answer from Telegram since then.", null=True),
        ),
        migrations.AddField(
            model_name="connection",
            name="trouble",
            field=models.TextField(
                blank=True,
                choices=[
                    ("bad_token", "Bad Token"),
                    ("elsewhere", "Elsewhere"),
                    ("unset", "Unset"),
                    ("refused", "Refused"),
                    ("failing", "Failing"),
                ],
                db_default="",
                default="",
                help_text="As last seen.",
            ),
        ),
        migrations.AddField(
            model_name="connection",
            name="trouble_detail",
            field=models.TextField(
                blank=True, db_default="", default="", help_text="The other service's host, or Telegram's words."
            ),
        ),
        migrations.CreateModel(
            name="StateNews",
            fields=[
                (
                    "bot",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="bots.bot",
                    ),
                ),
                ("seen", models.TextField(blank=True)),
                ("seen_since", models.DateTimeField(default=django.utils.timezone.now)),
                ("told_owners", models.TextField(blank=True)),
                ("told_admins", models.TextField(blank=True)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.workspace",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
    ]
