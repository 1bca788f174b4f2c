from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("cards", "0005_voices_of_sessions")]

    operations = [migrations.AddIndex("claim", models.Index(fields=["wording"], name="claims_by_wording"))]
