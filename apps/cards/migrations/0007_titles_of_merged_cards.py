import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0005_guests"),
        ("bots", "0016_connections"),
        ("cards", "0006_claims_by_wording"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="card",
            name="renamed_cards",
        ),
        migrations.AddField(
            model_name="card",
            name="other_titles",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(),
                db_default=[],
                default=list,
                help_text="Members' titles of the cards merged into it.",
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="name",
            name="preferred",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="Stays its card's title, though a merge has brought a fuller name.",
            ),
        ),
        migrations.AddIndex(
            model_name="card",
            index=models.Index(
                condition=models.Q(("own_keys", []), _negated=True), fields=["bot"], name="titled_cards"
            ),
        ),
    ]
