from django.urls import path

from bunkerflow.orders.api import regions, resources, workflows

urlpatterns = [
    path("workflows", workflows.WorkflowsView.as_view()),
    path("workflows/saga", workflows.SagaView.as_view()),
    path("workflows/<str:id>", workflows.WorkflowView.as_view()),
    path("workflows/<str:id>/reserve", workflows.ReserveView.as_view()),
    path("workflows/<str:id>/dispatch", workflows.DispatchView.as_view()),
    path("workflows/<str:id>/complete", workflows.CompleteView.as_view()),
    path("workflows/<str:id>/fail", workflows.FailView.as_view()),
    path("workflows/<str:id>/cancel", workflows.CancelView.as_view()),
    path("resources", resources.ResourcesView.as_view()),
    path("resources/<str:id>", resources.ResourceView.as_view()),
    path("resources/<str:id>/receive", resources.ReceiveView.as_view()),
    path("resources/<str:id>/transfer", resources.TransferView.as_view()),
    path("regions/sync", regions.SyncView.as_view()),
]
