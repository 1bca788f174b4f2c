from apps.integrations.models.actions import Action as Action
