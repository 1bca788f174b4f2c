from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("bots", "0009_periods_changed_at")]

    operations = [
        migrations.AlterModelTable("Standing", "bots_standing"),
        migrations.RenameModel("Standing", "UserAccess"),
    ]
