resource "azurerm_storage_account" "lake" {
  name                     = "stlake${replace(var.name, "-", "")}"
  resource_group_name      = azurerm_resource_group.this.name
  location                 = azurerm_resource_group.this.location
  account_tier             = "Standard"
  account_replication_type = var.lake_replication
  tags                     = local.tags

  # The hierarchical namespace makes it ADLS Gen2, which Fabric shortcuts and Unity Catalog expect.
  is_hns_enabled = true

  https_traffic_only_enabled      = true
  min_tls_version                 = "TLS1_2"
  allow_nested_items_to_be_public = false
}

resource "azurerm_storage_container" "lake" {
  name                  = "lake"
  storage_account_id    = azurerm_storage_account.lake.id
  container_access_type = "private"
}
