# ../servicebus-emulator.json describes the same entities. Change the two together.

resource "azurerm_servicebus_namespace" "this" {
  name                         = "sb-bunkerflow-${var.name}"
  resource_group_name          = azurerm_resource_group.this.name
  location                     = azurerm_resource_group.this.location
  sku                          = var.servicebus_sku
  capacity                     = var.servicebus_sku == "Premium" ? 1 : 0
  premium_messaging_partitions = var.servicebus_sku == "Premium" ? 1 : 0
  minimum_tls_version          = "1.2"
  tags                         = local.tags
}

resource "azurerm_servicebus_topic" "events" {
  name                  = "bunkerflow-events"
  namespace_id          = azurerm_servicebus_namespace.this.id
  max_size_in_megabytes = 5120

  # Changing this replaces the topic, and its messages go with it.
  requires_duplicate_detection = true

  # The longest window the emulator allows. Landing ignores a repeat that comes later.
  duplicate_detection_history_time_window = "PT5M"
}

resource "azurerm_servicebus_subscription" "landing" {
  name                                      = "landing"
  topic_id                                  = azurerm_servicebus_topic.events.id
  lock_duration                             = "PT1M"
  max_delivery_count                        = 10
  dead_lettering_on_message_expiration      = true
  dead_lettering_on_filter_evaluation_error = true
}

# Azure gives a new subscription a match-all rule, $Default, which may remain beside this one. So the
# consumer must check the schema version too. The rule keeps its name, so that it is changed in place: while a
# replacement had no rule, the subscription would drop every event.
resource "azurerm_servicebus_subscription_rule" "schema_version" {
  name            = "schema-version-1"
  subscription_id = azurerm_servicebus_subscription.landing.id

  # The property is an integer, and the provider writes a correlation filter's values as text.
  filter_type = "SqlFilter"
  sql_filter  = "schemaVersion IN (1, 2)"
}

resource "azurerm_servicebus_queue" "dead_letters" {
  name               = "bunkerflow-deadletter"
  namespace_id       = azurerm_servicebus_namespace.this.id
  lock_duration      = "PT1M"
  max_delivery_count = 10

  # Detection would swallow the second rejection of a record.
  requires_duplicate_detection = false

  # These are notices; the database keeps the letters.
  default_message_ttl                  = "P14D"
  dead_lettering_on_message_expiration = false
  max_size_in_megabytes                = 5120
}

# Azure removes expired messages only while the queue has a reader, so one that nobody reads fills up.
resource "azurerm_monitor_metric_alert" "notices_filling" {
  name                = "bunkerflow-deadletter-filling"
  description         = "The queue of dead-letter notices is half full. Read or purge it; the database keeps the letters."
  resource_group_name = azurerm_resource_group.this.name
  scopes              = [azurerm_servicebus_namespace.this.id]
  frequency           = "PT1H"
  window_size         = "PT1H"
  tags                = local.tags

  criteria {
    metric_namespace = "Microsoft.ServiceBus/namespaces"
    metric_name      = "Size"
    aggregation      = "Maximum"
    operator         = "GreaterThan"
    threshold        = azurerm_servicebus_queue.dead_letters.max_size_in_megabytes * 1024 * 1024 / 2

    dimension {
      name     = "EntityName"
      operator = "Include"
      values   = [azurerm_servicebus_queue.dead_letters.name]
    }
  }

  action {
    action_group_id = azurerm_monitor_action_group.owners.id
  }
}

resource "azurerm_monitor_action_group" "owners" {
  name                = "bunkerflow-owners"
  short_name          = "bunkerflow"
  resource_group_name = azurerm_resource_group.this.name
  tags                = local.tags

  # Mails those with the subscription's built-in role Owner, so that the alert is heard without any setting.
  arm_role_receiver {
    name    = "owners"
    role_id = "8e3af657-a8ff-443c-a75c-2fe8c4bcb635"
  }
}

resource "azurerm_servicebus_topic_authorization_rule" "send" {
  name     = "gateway-send"
  topic_id = azurerm_servicebus_topic.events.id
  send     = true
  listen   = false
  manage   = false
}

# A subscription cannot have a key of its own, so this one reads every subscription of the topic.
resource "azurerm_servicebus_topic_authorization_rule" "listen" {
  name     = "landing-listen"
  topic_id = azurerm_servicebus_topic.events.id
  send     = false
  listen   = true
  manage   = false
}

resource "azurerm_servicebus_queue_authorization_rule" "dead_letter" {
  name     = "gateway-deadletter-send"
  queue_id = azurerm_servicebus_queue.dead_letters.id
  send     = true
  listen   = false
  manage   = false
}
