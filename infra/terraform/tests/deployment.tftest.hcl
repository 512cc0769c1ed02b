# The provider parses the ids that one resource hands to another, so the mocked ones must be well formed.
mock_provider "azurerm" {
  mock_resource "azurerm_servicebus_namespace" {
    defaults = {
      id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/test/providers/Microsoft.ServiceBus/namespaces/test"
    }
  }
  mock_resource "azurerm_servicebus_topic" {
    defaults = {
      id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/test/providers/Microsoft.ServiceBus/namespaces/test/topics/events"
    }
  }
  mock_resource "azurerm_servicebus_subscription" {
    defaults = {
      id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/test/providers/Microsoft.ServiceBus/namespaces/test/topics/events/subscriptions/landing"
    }
  }
  mock_resource "azurerm_servicebus_queue" {
    defaults = {
      id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/test/providers/Microsoft.ServiceBus/namespaces/test/queues/dead-letters"
    }
  }
  mock_resource "azurerm_monitor_action_group" {
    defaults = {
      id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/test/providers/Microsoft.Insights/actionGroups/owners"
    }
  }
  mock_resource "azurerm_storage_account" {
    defaults = {
      id               = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/test/providers/Microsoft.Storage/storageAccounts/test"
      primary_dfs_host = "account.example"
    }
  }
}

variables {
  name = "acme-prod"
}

run "the_topic_drops_repeats_and_the_dead_letter_queue_does_not" {
  assert {
    condition     = azurerm_servicebus_topic.events.requires_duplicate_detection
    error_message = "A send that is repeated after a lost reply would be delivered twice."
  }

  assert {
    condition     = !azurerm_servicebus_queue.dead_letters.requires_duplicate_detection
    error_message = "A record's second rejection would vanish."
  }
}

run "an_unread_queue_of_notices_is_reported_before_it_is_full" {
  assert {
    condition = (
      one(azurerm_monitor_metric_alert.notices_filling.criteria).threshold < azurerm_servicebus_queue.dead_letters.max_size_in_megabytes * 1024 * 1024
      && one(one(one(azurerm_monitor_metric_alert.notices_filling.criteria).dimension).values) == "bunkerflow-deadletter"
      && one(azurerm_monitor_metric_alert.notices_filling.action).action_group_id == azurerm_monitor_action_group.owners.id
    )
    error_message = "Azure does not expire notices that nobody reads, so someone must hear that the queue is filling."
  }
}

run "landing_takes_schema_versions_1_and_2_and_loses_nothing_to_expiry" {
  assert {
    condition = (
      azurerm_servicebus_subscription_rule.schema_version.subscription_id == azurerm_servicebus_subscription.landing.id
      && azurerm_servicebus_subscription_rule.schema_version.sql_filter == "schemaVersion IN (1, 2)"
    )
    error_message = "The landing subscription must filter on the integer schemaVersion."
  }

  assert {
    condition     = azurerm_servicebus_subscription.landing.dead_lettering_on_message_expiration
    error_message = "An expired event would be dropped without a trace."
  }
}

run "each_key_has_one_right" {
  assert {
    condition = [
      for rule in [
        azurerm_servicebus_topic_authorization_rule.send,
        azurerm_servicebus_topic_authorization_rule.listen,
        azurerm_servicebus_queue_authorization_rule.dead_letter,
      ] : join("+", [for right in ["send", "listen", "manage"] : right if rule[right]])
    ] == ["send", "listen", "send"]
    error_message = "The relay's two keys may only send, and landing's may only listen."
  }

  assert {
    condition = (
      output.servicebus_send == azurerm_servicebus_topic_authorization_rule.send.primary_connection_string
      && output.servicebus_listen == azurerm_servicebus_topic_authorization_rule.listen.primary_connection_string
      && output.servicebus_deadletter == azurerm_servicebus_queue_authorization_rule.dead_letter.primary_connection_string
    )
    error_message = "An output carries another role's connection string."
  }
}

run "the_lake_is_private_adls" {
  assert {
    condition     = azurerm_storage_account.lake.is_hns_enabled && output.lake_uri == "abfs://lake@account.example"
    error_message = "The lake must be a container on the account's ADLS endpoint."
  }

  assert {
    condition = (
      azurerm_storage_container.lake.container_access_type == "private"
      && !azurerm_storage_account.lake.allow_nested_items_to_be_public
    )
    error_message = "Trades must not be readable without credentials."
  }
}

run "the_longest_name_fits_a_storage_account" {
  command = plan

  variables {
    name = "abcdefghijklmnopqr"
  }

  assert {
    condition     = can(regex("^[a-z0-9]{3,24}$", azurerm_storage_account.lake.name))
    error_message = "A storage account's name is 3 to 24 lower-case letters or digits."
  }
}

run "premium_gets_a_messaging_unit" {
  command = plan

  variables {
    servicebus_sku = "Premium"
  }

  assert {
    condition     = azurerm_servicebus_namespace.this.capacity == 1 && azurerm_servicebus_namespace.this.premium_messaging_partitions == 1
    error_message = "Azure refuses a Premium namespace without capacity or a partition."
  }
}

run "the_basic_tier_and_a_bad_name_are_refused" {
  command = plan

  variables {
    name           = "Acme Prod"
    servicebus_sku = "Basic"
  }

  expect_failures = [var.name, var.servicebus_sku]
}
