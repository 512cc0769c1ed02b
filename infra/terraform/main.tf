locals {
  tags = merge({ application = "bunkerflow" }, var.tags)
}

resource "azurerm_resource_group" "this" {
  name     = "rg-bunkerflow-${var.name}"
  location = var.location
  tags     = local.tags
}
