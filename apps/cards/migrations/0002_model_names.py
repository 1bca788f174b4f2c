from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("cards", "0001_initial")]

    operations = [
        migrations.AlterModelTable("Bookmark", "cards_bookmark"),
        migrations.RenameModel("Bookmark", "ReadCursor"),
        migrations.AlterModelTable("Leftover", "cards_leftover"),
        migrations.RenameModel("Leftover", "Reread"),
    ]
