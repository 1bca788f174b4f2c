from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("notebook", "0001_initial")]

    operations = [
        migrations.AlterModelTable("Setback", "notebook_setback"),
        migrations.RenameModel("Setback", "FailureLogEntry"),
    ]
