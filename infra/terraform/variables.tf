variable "name" {
  description = "Names this deployment, such as acme-prod. The namespace and the storage account are named after it, and both must be unique across Azure."
  type        = string

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{1,16}[a-z0-9]$", var.name))
    error_message = "Use 3 to 18 lower-case letters, digits or hyphens, starting with a letter and not ending in a hyphen."
  }
}

variable "location" {
  description = "The Azure region."
  type        = string
  default     = "westeurope"
}

variable "servicebus_sku" {
  description = "Standard is throttled at 1,000 operations a second, about 330 events. Premium gets one messaging unit."
  type        = string
  default     = "Standard"

  validation {
    condition     = contains(["Standard", "Premium"], var.servicebus_sku)
    error_message = "Use Standard or Premium. Basic has neither topics nor duplicate detection."
  }
}

variable "lake_replication" {
  description = "The storage account's redundancy, such as LRS, ZRS or GZRS."
  type        = string
  default     = "ZRS"
}

variable "tags" {
  description = "Tags for every resource that takes them."
  type        = map(string)
  default     = {}
}
