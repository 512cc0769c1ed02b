from django.urls import path

from bunkerflow.web import audit, dead_letters, proofs, service
from bunkerflow.web.sign_in import views as sign_on

urlpatterns = [
    path("dead-letters", dead_letters.DeadLettersView.as_view()),
    path("dead-letters/<int:id>", dead_letters.DeadLetterView.as_view()),
    path("audit", audit.AuditView.as_view()),
    path("audit/checkpoint", proofs.CheckpointView.as_view()),
    path("audit/keys", proofs.KeysView.as_view()),
    path("audit/proof", proofs.ProofView.as_view()),
    path("audit/consistency", proofs.ConsistencyView.as_view()),
    path("admin/sign-on/", sign_on.begin, name="sign_on"),
    path("admin/sign-on/callback/", sign_on.finish, name="sign_on_callback"),
    path("", service.IndexView.as_view()),
    path("health", service.HealthView.as_view()),
    path("health/live", service.LivenessView.as_view()),
    path("metrics", service.MetricsView.as_view()),
    path("openapi/v1.json", service.SchemaView.as_view(), name="schema"),
    path("docs", service.DocsView.as_view(url_name="schema")),
]
