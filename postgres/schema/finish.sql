PERFORM artifact_bloom.restrict_new_objects(old_objects);
PERFORM artifact_bloom.renew_grants();
PERFORM set_config('role', callers_role, true);
IF installed = 1 THEN
  PERFORM artifact_bloom.upgrade_attachment(a) FROM artifact_bloom.attachments a;
END IF;
END;
