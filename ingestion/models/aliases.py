from django.db import models


class Alias(models.Model):
    """An operator's word on what a spelling means. Each batch reads these afresh."""

    class Field(models.TextChoices):
        PORT = "port"
        PRODUCT = "product", "Grade"

    field = models.CharField(max_length=20, choices=Field)
    spelling = models.CharField(max_length=200, help_text="As the source writes it. Case and spaces do not count.")
    value = models.CharField(max_length=200, help_text="The UN/LOCODE or the grade that it stands for.")
    source = models.CharField(max_length=64, blank=True, help_text="Leave blank for every source.")

    class Meta:
        verbose_name_plural = "aliases"
        constraints = [models.UniqueConstraint(fields=["field", "spelling", "source"], name="alias_unique")]

    def __str__(self) -> str:
        return f"{self.spelling} is {self.value}"
