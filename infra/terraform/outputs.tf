output "servicebus_send" {
  description = "SERVICEBUS_SEND: may only send to the topic."
  value       = azurerm_servicebus_topic_authorization_rule.send.primary_connection_string
  sensitive   = true
}

output "servicebus_listen" {
  description = "SERVICEBUS_LISTEN: may only receive from the topic's subscriptions."
  value       = azurerm_servicebus_topic_authorization_rule.listen.primary_connection_string
  sensitive   = true
}

output "servicebus_deadletter" {
  description = "SERVICEBUS_DEADLETTER: may only send to the dead-letter queue."
  value       = azurerm_servicebus_queue_authorization_rule.dead_letter.primary_connection_string
  sensitive   = true
}

output "lake_uri" {
  description = "BUNKERFLOW_LAKE."
  value       = "abfs://${azurerm_storage_container.lake.name}@${azurerm_storage_account.lake.primary_dfs_host}"
}

output "lake_account_key" {
  description = "AZURE_STORAGE_ACCOUNT_KEY: for the lake writer, and the Celery worker that reconciles."
  value       = azurerm_storage_account.lake.primary_access_key
  sensitive   = true
}
