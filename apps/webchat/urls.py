from django.urls import path

from apps.webchat import endpoints, pages

urlpatterns = [
    path("", pages.page, name="web-chat-page"),
    path("widget.js", pages.widget),
    path("messages/", endpoints.messages),
    path("files/<uuid:document_id>/", endpoints.file),
    path("telegram/", endpoints.telegram_link),
]
