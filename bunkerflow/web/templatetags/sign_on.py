from django import template
from django.conf import settings

register = template.Library()


@register.simple_tag
def offers_sign_on() -> bool:
    return bool(settings.BUNKERFLOW_OIDC_ISSUER)
