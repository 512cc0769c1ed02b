from typing import Any

from django.db import migrations


def name_shared_ids(apps: Any, schema_editor: Any) -> None:
    """Of ids that differ only by case, the first in byte order is shared: the upper-case one, if there is one."""
    resources = apps.get_model("orders", "Resource").objects.using(schema_editor.connection.alias)
    first: dict[str, str] = {}
    for resource_id in sorted(resources.values_list("id", flat=True)):
        first.setdefault(resource_id.upper(), resource_id)
    for shared_id, resource_id in first.items():
        resources.filter(id=resource_id).update(shared_id=shared_id)


class Migration(migrations.Migration):
    dependencies = [("orders", "0003_movements_and_regions")]

    operations = [migrations.RunPython(name_shared_ids, migrations.RunPython.noop)]
