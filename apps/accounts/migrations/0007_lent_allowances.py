from django.db import migrations, models

# Each workspace stays on the allowance that it uses, so that an upgrade stops no bot.
_KEEP = """
UPDATE accounts_member SET lends_allowance = true WHERE id IN (
    SELECT DISTINCT ON (workspace_id) member.id
    FROM accounts_member AS member JOIN accounts_workspace AS workspace ON workspace.id = workspace_id
    WHERE role = 'owner' ORDER BY workspace_id, user_id <> made_by, member.created_at)
"""


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0006_limited_keys"),
    ]

    operations = [
        migrations.AddField(
            model_name="member",
            name="lends_allowance",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="This owner has agreed that the workspace uses their Free allowance.",
            ),
        ),
        migrations.AlterField(
            model_name="workspace",
            name="made_by",
            field=models.UUIDField(help_text="The account that it was opened for."),
        ),
        migrations.RunSQL(_KEEP, migrations.RunSQL.noop),
    ]
