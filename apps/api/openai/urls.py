from django.urls import path, re_path

from apps.api.openai import views

urlpatterns = [
    path("v1/models", views.Models.as_view()),
    path("v1/models/<str:model>", views.OneModel.as_view()),
    path("v1/chat/completions", views.ChatCompletions.as_view()),
    path("v1/responses", views.Responses.as_view()),
    re_path("", views.unknown_route),
]
