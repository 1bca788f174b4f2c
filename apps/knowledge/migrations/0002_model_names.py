from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("knowledge", "0001_initial")]

    operations = [
        migrations.AlterModelTable("Wording", "knowledge_wording"),
        migrations.RenameModel("Wording", "RuleVersion"),
    ]
